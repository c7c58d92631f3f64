# Finds the LLVM that the OpenMP plug-in is built against: the system's default if it will do, or else the newest.
# Sets llvm_found, llvm_include, llvm_bin and SPANSIM_LLVM_MAJOR, and copies omp.h to lib/spansim/include.

function(spansim_ask_llvm variable program option)
    execute_process(COMMAND ${program} ${option} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

# A plug-in loads only into the clang of its own LLVM, so both must be there.
function(spansim_check_llvm usable config)
    spansim_ask_llvm(version ${config} --version)
    spansim_ask_llvm(include ${config} --includedir)
    spansim_ask_llvm(bin ${config} --bindir)
    if(version VERSION_LESS 14 OR NOT EXISTS "${include}/llvm/Passes/PassBuilder.h" OR NOT EXISTS "${bin}/clang")
        set(${usable} FALSE PARENT_SCOPE)
    endif()
endfunction()

set(llvm_found FALSE)
if(NOT SPANSIM_OPENMP OR CMAKE_CROSSCOMPILING)
    return()
endif()
file(GLOB folders /usr/lib/llvm-*/bin)
list(SORT folders COMPARE NATURAL ORDER DESCENDING)
find_program(SPANSIM_LLVM_CONFIG llvm-config PATHS ${folders} VALIDATOR spansim_check_llvm
    DOC "llvm-config of the LLVM, 14 or later, whose clang compiles OpenMP programs")
if(NOT SPANSIM_LLVM_CONFIG)
    return()
endif()
set(llvm_found TRUE)
spansim_ask_llvm(llvm_include ${SPANSIM_LLVM_CONFIG} --includedir)
spansim_ask_llvm(llvm_bin ${SPANSIM_LLVM_CONFIG} --bindir)
spansim_ask_llvm(version ${SPANSIM_LLVM_CONFIG} --version)
string(REGEX MATCH "^[0-9]+" major "${version}")
set(SPANSIM_LLVM_MAJOR ${major} CACHE INTERNAL "")

# Debian holds one version of libomp at a time, which need not be this clang's. Any version's omp.h will do.
spansim_ask_llvm(resources ${llvm_bin}/clang -print-resource-dir)
file(GLOB folders /usr/lib/llvm-*/lib/clang/*/include)
find_file(omp_header omp.h PATHS ${resources}/include ${llvm_include} ${folders} NO_DEFAULT_PATH NO_CACHE)
if(omp_header)
    configure_file(${omp_header} ${PROJECT_BINARY_DIR}/lib/spansim/include/omp.h COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/spansim/include/omp.h DESTINATION lib/spansim/include)
endif()
