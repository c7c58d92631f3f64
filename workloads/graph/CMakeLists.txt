spansim_module(graph PkgConfig::libcgraph)
