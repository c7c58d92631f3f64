spansim_module(cnn)
spansim_embed(spansim_cnn net_presets nets/*.config)
