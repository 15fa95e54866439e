"""Jobs that combine SCFs, files and the correction. The command line is a thin layer over them."""
