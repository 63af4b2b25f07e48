# Completes the build tree, so that it serves as an installed one does; installs it; and packs it.
include(CMakePackageConfigHelpers)
set(tree ${PROJECT_BINARY_DIR})

function(copy_into_tree from to)
    file(GLOB_RECURSE files RELATIVE ${PROJECT_SOURCE_DIR}/${from} CONFIGURE_DEPENDS ${from}/*)
    foreach(file IN LISTS files)
        configure_file(${from}/${file} ${tree}/${to}/${file} COPYONLY NO_SOURCE_PERMISSIONS)
    endforeach()
endfunction()

copy_into_tree(runtime/include include)
copy_into_tree(templates share/tfvk/templates)
configure_file(cmake/TfvkPlugin.cmake ${tree}/lib/cmake/tfvk/TfvkPlugin.cmake COPYONLY)
set(library_file libtfvk.so.${TFVK_SOVERSION})
if(APPLE)
    set(library_file libtfvk.${TFVK_SOVERSION}.dylib)
endif()
configure_file(cmake/tfvkConfig.cmake.in ${tree}/lib/cmake/tfvk/tfvkConfig.cmake @ONLY)
configure_file(cmake/tfvk.pc.in ${tree}/lib/pkgconfig/tfvk.pc @ONLY)
write_basic_package_version_file(${tree}/lib/cmake/tfvk/tfvkConfigVersion.cmake
    COMPATIBILITY AnyNewerVersion)

# The program describes itself, so these never fall behind its flags.
if(NOT WIN32)
    set(manual ${tree}/share/man/man1/tfvk.1)
    set(completion ${tree}/share/bash-completion/completions/tfvk)
    file(MAKE_DIRECTORY ${tree}/share/man/man1 ${tree}/share/bash-completion/completions)
    add_custom_command(OUTPUT ${manual} ${completion}
        COMMAND tfvk --manual > ${manual}
        COMMAND tfvk --completion > ${completion}
        DEPENDS tfvk COMMENT "Writing the manual and the shell's completion" VERBATIM)
    add_custom_target(tfvk_manual ALL DEPENDS ${manual} ${completion})
endif()

# The program and the library find the rest from where they lie, so these folders are fixed.
install(TARGETS tfvk DESTINATION bin)
if(SKBUILD) # A wheel has no links, so the library is there once, and a linker script leads to it.
    install(FILES $<TARGET_FILE:tfvk_library> DESTINATION lib RENAME libtfvk.so.${TFVK_SOVERSION})
    file(WRITE ${tree}/wheel/libtfvk.so "INPUT(libtfvk.so.${TFVK_SOVERSION})\n")
    install(FILES ${tree}/wheel/libtfvk.so DESTINATION lib)
    install(TARGETS tfvk_python DESTINATION lib)
    if(NOT glslang_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES) # For plugins' own shaders.
        file(REAL_PATH ${TFVK_GLSLANG} program)
        file(COPY_FILE ${program} ${tree}/wheel/glslang)
        file(RPATH_SET FILE ${tree}/wheel/glslang NEW_RPATH $ORIGIN)
        install(PROGRAMS ${tree}/wheel/glslang DESTINATION lib/tfvk)
    endif()
else()
    install(TARGETS tfvk_library RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
endif()
install(DIRECTORY ${tree}/lib/tfvk ${tree}/lib/cmake ${tree}/lib/pkgconfig DESTINATION lib)
install(DIRECTORY ${tree}/include ${tree}/share DESTINATION .)
install(DIRECTORY docs examples DESTINATION share/doc/tfvk)
install(DIRECTORY plugins/examples DESTINATION share/doc/tfvk/plugins OPTIONAL)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/tfvk)

# glslang and SPIRV-Tools are inside lib/tfvk, so their licences come along, from conda or Debian.
foreach(name glslang spirv-tools)
    file(GLOB record ${toolchain}/conda-meta/${name}-[0-9]*.json)
    if(record)
        file(READ ${record} record)
        string(JSON unpacked GET "${record}" extracted_package_dir)
        file(GLOB_RECURSE licences ${unpacked}/info/licenses/*)
    else()
        file(GLOB licences ${toolchain}/share/doc/${name}/copyright ${toolchain}/share/doc/${name}-dev/copyright)
    endif()
    install(FILES ${licences} DESTINATION share/doc/tfvk/licences/${name})
endforeach()

if(SKBUILD) # auditwheel copies these libraries into the wheel.
    foreach(name csv jansson onig utf8proc)
        file(GLOB licences /usr/share/doc/lib${name}-dev/copyright)
        install(FILES ${licences} DESTINATION share/doc/tfvk/licences/${name})
    endforeach()
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_CONTACT "The tfvk project")
    set(CPACK_PACKAGE_VENDOR "The tfvk project")
    set(CPACK_PACKAGE_DESCRIPTION "Runs, trains and profiles transformer blocks, which are plugins.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION science)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6, libcsv3, libjansson4, libonig5, libutf8proc2 | libutf8proc3, libvulkan1, zlib1g")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd, cmake, gcc, make, glslang-tools")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
    include(CPack)
endif()
