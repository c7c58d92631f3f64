# Every build compiles the targets, so that they keep up with the parsers.
add_library(spansim_fuzz_targets OBJECT targets.cpp)
target_include_directories(spansim_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
if(SPANSIM_FUZZ)
    add_executable(spansim_fuzz)
    target_link_options(spansim_fuzz PRIVATE -fsanitize=fuzzer)
    target_link_libraries(spansim_fuzz PRIVATE spansim_fuzz_targets spansim_sim spansim_all_workloads)
endif()
