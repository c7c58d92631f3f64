find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)
include(${doctest_DIR}/doctest.cmake)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(spansim_test_support STATIC ${sources})
target_compile_definitions(spansim_test_support
    PRIVATE SPANSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SPANSIM_BINARY_DIR="${PROJECT_BINARY_DIR}"
    PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(spansim_test_support PUBLIC
    spansim_sim spansim_all_workloads doctest::doctest fmt::fmt nlohmann_json::nlohmann_json rapidcheck TBB::tbb
    found::matio ZLIB::ZLIB)
# The tests take longer to optimise than to run: this halves their build, and under the sanitizers it saves two thirds.
target_compile_options(spansim_test_support PUBLIC $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
spansim_unity(spansim_test_support main.cpp)

foreach(suite isa sim workloads cli)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
    add_executable(${suite}_tests ${sources})
    target_link_libraries(${suite}_tests PRIVATE spansim_test_support)
    spansim_unity(${suite}_tests)
    doctest_discover_tests(${suite}_tests TEST_PREFIX "${suite}:" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
endforeach()

# ONNX's own library parses the models that the tests write as text.
target_link_libraries(workloads_tests PRIVATE ONNX::onnx)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT TARGET spansim_plugin)
    list(FILTER pages EXCLUDE REGEX "/openmp[^/]*$")
endif()
foreach(page IN LISTS pages)
    cmake_path(GET page FILENAME name)
    add_test(NAME "docs: ${name}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/doc_page.sh ${page} ${PROJECT_BINARY_DIR})
endforeach()

add_test(NAME "isa: the usual slips are compile errors with advice"
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/isa/slips.sh ${CMAKE_CXX_COMPILER})

add_executable(bench_branching EXCLUDE_FROM_ALL bench/branching.cpp bench/plain_branching.c)
target_link_libraries(bench_branching PRIVATE spansim_isa TBB::tbb)
add_executable(bench_misses EXCLUDE_FROM_ALL bench/misses.cpp)
target_link_libraries(bench_misses PRIVATE spansim_sim)

add_subdirectory(fuzz)
