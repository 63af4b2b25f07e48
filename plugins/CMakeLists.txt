# Every folder here is a block: adding or deleting one needs no other change.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TFVK_PLUGIN_FOLDER})
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    set_property(GLOBAL APPEND PROPERTY TFVK_SHIPPED_PLUGINS ${targets})
endforeach()
