cmake_minimum_required(VERSION 3.21)
project(block C)

# The hint is the tfvk that wrote this project. To use another, set CMAKE_PREFIX_PATH.
find_package(tfvk CONFIG REQUIRED HINTS "@PREFIX@")

file(GLOB shaders CONFIGURE_DEPENDS *.comp)
tfvk_add_plugin(block SOURCES @NAME@.c SHADERS ${shaders})
set_target_properties(block PROPERTIES OUTPUT_NAME "@NAME@")
