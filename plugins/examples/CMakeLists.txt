# Apart from the shipped blocks: an example is loaded only when it is asked for, by name or by path.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tfvk/examples)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    file(GLOB shaders CONFIGURE_DEPENDS ${name}*.comp)
    tfvk_add_plugin(${name} SOURCES ${source} SHADERS ${shaders})
endforeach()
