"""Builds programs, Intel PT streams and perf.data files for the tests, and reads the answers."""
