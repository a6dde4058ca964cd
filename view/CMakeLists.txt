anfer_tool(view)

file(GLOB page CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT page_template.cc
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page
                           -DDAGRE=${ANFER_DAGRE_SCRIPT} -DOUTPUT=page_template.cc
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedPage.cmake
                   DEPENDS ${page} ${ANFER_DAGRE_SCRIPT} EmbedPage.cmake VERBATIM)
target_sources(anfer_view PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
