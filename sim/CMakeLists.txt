file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(spansim_sim STATIC ${sources})
target_compile_definitions(spansim_sim PRIVATE SPANSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(spansim_sim
    PUBLIC spansim_isa
    PRIVATE Boost::program_options fmt::fmt TBB::tbb tomlplusplus::tomlplusplus
        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
spansim_embed(spansim_sim machine_presets machines/*.toml)
spansim_unity(spansim_sim)
