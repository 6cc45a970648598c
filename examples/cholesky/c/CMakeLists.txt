# A tiled Cholesky factorisation in C, against an installed Granule. If StarPU is installed, it is built on that too.
cmake_minimum_required(VERSION 3.16)
project(cholesky C)
find_package(granule 0.1 REQUIRED)

add_library(common OBJECT main.c tiles.c)
if(UNIX)
  target_link_libraries(common PUBLIC m)
endif()

# The device code becomes the bytes of a C array.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/../tiles.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
file(READ ${source} digits HEX)
string(REGEX REPLACE ".." "0x\\0," bytes ${digits})
file(GENERATE OUTPUT tiles.cl.inc CONTENT ${bytes})

add_executable(cholesky on_granule.c)
target_include_directories(cholesky PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cholesky PRIVATE common granule::granule)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_search_module(starpu IMPORTED_TARGET starpu-1.4 starpu-1.3)
endif()
if(starpu_FOUND)
  add_executable(cholesky-starpu on_starpu.c)
  target_link_libraries(cholesky-starpu PRIVATE common PkgConfig::starpu)
endif()
