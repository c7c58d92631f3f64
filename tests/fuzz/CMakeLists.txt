option(SPANSIM_FUZZ "Build spansim_fuzz, which needs clang's libFuzzer" OFF)

# Every build compiles the targets, so that they keep up with the parsers.
add_library(spansim_fuzz_targets OBJECT targets.cpp)
target_include_directories(spansim_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
if(NOT SPANSIM_FUZZ)
    return()
endif()

# The parsers and what they call are compiled again, with the coverage that guides libFuzzer.
set(sources
    isa/record/recording.cpp isa/support/files.cpp isa/support/text.cpp isa/workload.cpp
    sim/study/check/compare.cpp sim/study/check/record.cpp sim/study/check/suite.cpp sim/study/figures.cpp sim/machine/machine.cpp
    sim/machine/machine_file.cpp sim/report/json.cpp sim/report/layout.cpp sim/report/summary.cpp sim/machine/settings.cpp
    sim/study/sweep/value_list.cpp
    workloads/cnn/net.cpp workloads/data/assignments.cpp workloads/data/idx.cpp workloads/data/labelled_text.cpp
    workloads/data/mat.cpp workloads/data/mat_envelope.cpp workloads/graph/builder.cpp workloads/graph/dot.cpp
    workloads/graph/dot_outline.cpp workloads/graph/dot_syntax.cpp workloads/graph/stg.cpp workloads/mnist/labels.cpp)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(spansim_fuzz ${sources})
target_compile_options(spansim_fuzz PRIVATE -fsanitize=fuzzer,float-cast-overflow)
target_link_options(spansim_fuzz PRIVATE -fsanitize=fuzzer)
foreach(library spansim_sim spansim_workloads)
    target_include_directories(spansim_fuzz PRIVATE $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
endforeach()
get_source_file_property(definitions ${PROJECT_SOURCE_DIR}/workloads/data/mat.cpp
    TARGET_DIRECTORY spansim_workloads COMPILE_DEFINITIONS)
target_compile_definitions(spansim_fuzz PRIVATE ${definitions})
target_link_libraries(spansim_fuzz PRIVATE
    spansim_fuzz_targets Boost::graph Boost::program_options fmt::fmt nlohmann_json::nlohmann_json
    TBB::tbb tomlplusplus::tomlplusplus ZLIB::ZLIB ${CMAKE_DL_LIBS})
