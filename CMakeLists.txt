cmake_minimum_required(VERSION 3.21)
project(tfvk VERSION 0.3.0 DESCRIPTION "Transformer blocks on any GPU, through Vulkan" LANGUAGES C)

option(TFVK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TFVK_MPI "Build the MPI module, if MPI is found" ON)
option(TFVK_PYTHON_PACKAGE "Build the Python package" ON)
option(TFVK_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Fields left out of an initializer are zero, and the code relies on useful zeros throughout.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${TFVK_WERROR}>:-Werror>)
# Binaries then hold no path of the machine that built them.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -ffile-prefix-map=${PROJECT_BINARY_DIR}/=)

if(APPLE)
    add_compile_definitions(_DARWIN_C_SOURCE)
endif()
if(WIN32)
    set(TFVK_SYSTEM windows)
    enable_language(RC)
    add_compile_definitions(__USE_MINGW_ANSI_STDIO=1 _FILE_OFFSET_BITS=64 _USE_MATH_DEFINES
        _POSIX_THREAD_SAFE_FUNCTIONS=200112L)
    add_compile_options(-Wno-float-conversion) # MinGW's isnan sets it off.
    add_link_options(-static LINKER:--stack,8388608) # MinGW's own libraries inside; Linux's stack.
else()
    set(TFVK_SYSTEM posix)
endif()

find_package(Threads REQUIRED)
include(cmake/Libraries.cmake)
include(cmake/Toolchain.cmake)
if(TFVK_MPI)
    find_package(MPI COMPONENTS C)
endif()

# The build tree is laid out as an installed one, so the program finds its plugins the same way.
set(TFVK_PLUGIN_FOLDER lib/tfvk/plugins)
set(TFVK_SOVERSION 0)
set(TFVK_ORIGIN $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
add_library(tfvk_headers INTERFACE)
add_library(tfvk::headers ALIAS tfvk_headers)
target_include_directories(tfvk_headers INTERFACE ${PROJECT_SOURCE_DIR}/runtime/include)
include(cmake/TfvkPlugin.cmake)

add_subdirectory(shaders)
add_subdirectory(runtime)
add_subdirectory(plugins)
add_subdirectory(tools/tfvk)
if(TFVK_PYTHON_PACKAGE)
    add_subdirectory(python)
endif()
include(cmake/Package.cmake)
if(TFVK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
