file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(spansim_isa STATIC ${sources})
target_include_directories(spansim_isa PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(spansim_isa PUBLIC cxx_std_20)
target_link_libraries(spansim_isa PRIVATE $<BUILD_INTERFACE:Boost::headers> fmt::fmt hwy::hwy TBB::tbb)
# Highway includes this file again for each SIMD target, so it stays apart.
spansim_unity(spansim_isa simd.cpp)
