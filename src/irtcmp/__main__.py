from irtcmp.cli import main

main()
