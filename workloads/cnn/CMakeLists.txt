spansim_module(cnn spansim_nn)
spansim_embed(spansim_cnn net_presets nets/*.config)
