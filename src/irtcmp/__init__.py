"""Compare item response models: which one do the data support, and how sure is that?"""
