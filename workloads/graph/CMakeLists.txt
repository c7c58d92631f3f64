spansim_module(graph Boost::graph)
