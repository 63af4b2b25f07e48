if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/../standard/layer.c)
    tfvk_add_plugin(deep-narrow SOURCES deep-narrow.c ../standard/layer.c)
endif()
