anfer_layer(optimizer PUBLIC anfer_specialize APART linked.cc)
