anfer_test(machine_engine *.cc anfer_formats anfer_vm)
anfer_shorten_if_slow(machine_engine)
