# A user's project, written for spansim 0.1.0. It must keep building and passing as it stands: do not update it.
cmake_minimum_required(VERSION 3.25)
project(release_0_1 LANGUAGES CXX)
find_package(spansim 0.1 REQUIRED)
add_executable(old_program old_program.cpp)
target_link_libraries(old_program PRIVATE spansim::spansim)

enable_testing()
add_test(NAME library COMMAND old_program)
add_test(NAME command_line COMMAND old_program sweep everything --cores 1,4 --vary rows=8,16)
add_test(NAME program COMMAND spansim::program run matvec)
