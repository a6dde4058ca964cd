anfer_layer(specialize PUBLIC anfer_analysis)
