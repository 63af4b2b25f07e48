pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c reference/*.c)
add_library(tfvk_test_support STATIC ${support})
target_include_directories(tfvk_test_support PUBLIC .)
target_link_libraries(tfvk_test_support PUBLIC tfvk_runtime PkgConfig::cmocka)

# Tests find what they need beside themselves, so a build can be tested on another machine.
file(GLOB cases RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS parity/*/*)
foreach(file IN LISTS cases)
    configure_file(${file} ${file} COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
tfvk_add_plugin(faulty SOURCES plugins/faulty.c)
tfvk_add_plugin(future SOURCES plugins/future.c)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
if(NOT TARGET simplified)
    list(FILTER programs EXCLUDE REGEX test_shaping)
endif()
foreach(source IN LISTS programs)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tfvk_test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

if(TARGET simplified)
    target_sources(test_shaping PRIVATE ../plugins/simplified/shaping.c)
    target_include_directories(test_shaping PRIVATE ../plugins/simplified)
    target_include_directories(test_shaping SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/plugins/simplified/simplified.shaders)
    add_dependencies(test_shaping simplified)
endif()

# The longest start first.
set_tests_properties(test_parity test_matmul test_attention PROPERTIES COST 100)
