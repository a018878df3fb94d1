# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(popmeter_examples C)

find_package(MPI REQUIRED COMPONENTS C)
find_package(popmeter 0.1 REQUIRED)

foreach(example regions rebalance)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE MPI::MPI_C popmeter::popmeter)
endforeach()
