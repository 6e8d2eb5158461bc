import signal

# A shell's background job starts with Ctrl-C ignored, and the tests of interrupts would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
