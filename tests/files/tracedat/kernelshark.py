"""Prints each entry of a trace.dat as KernelShark's library sees it."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_ssize_t, c_void_p

kshark = ctypes.CDLL(sys.argv[1])
kshark.kshark_load_entries.restype = c_ssize_t
kshark.kshark_dump_entry.restype = c_char_p
context, entries = c_void_p(), POINTER(c_void_p)()
assert kshark.kshark_instance(byref(context))
stream = kshark.kshark_open(context, sys.argv[2].encode())
assert stream >= 0
for index in range(kshark.kshark_load_entries(context, stream, byref(entries))):
    print(repr(kshark.kshark_dump_entry(c_void_p(entries[index])).decode()))
