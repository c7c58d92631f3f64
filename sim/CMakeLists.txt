file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
file(GLOB cold_sources CONFIGURE_DEPENDS cli/*.cpp report/html/*.cpp study/check/*.cpp)
list(FILTER cold_sources EXCLUDE REGEX "/cli/main\\.cpp$")
list(REMOVE_ITEM sources ${cold_sources})
set(libraries Boost::program_options fmt::fmt TBB::tbb tomlplusplus::tomlplusplus
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Commands, pages and checks take little of a run's time, and twice as long to compile if they are fully optimised.
add_library(spansim_cold OBJECT ${cold_sources})
target_compile_options(spansim_cold PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Og>)
if(SPANSIM_SANITIZE)
    target_compile_options(spansim_cold PRIVATE -O0)
endif()
target_link_libraries(spansim_cold PRIVATE spansim_isa ${libraries})
spansim_unity(spansim_cold)

add_library(spansim_sim STATIC ${sources})
target_compile_definitions(spansim_sim PRIVATE SPANSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(spansim_sim PUBLIC spansim_isa PRIVATE ${libraries})
spansim_embed(spansim_sim machine_presets machines/*.toml)
spansim_unity(spansim_sim)
target_sources(spansim_sim PRIVATE $<TARGET_OBJECTS:spansim_cold>)
