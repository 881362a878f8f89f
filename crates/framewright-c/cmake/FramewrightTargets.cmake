# Defines Framewright::static and Framewright::shared, for a build and for an installed package.

set(FRAMEWRIGHT_STATIC_FILE
  ${CMAKE_STATIC_LIBRARY_PREFIX}framewright_c${CMAKE_STATIC_LIBRARY_SUFFIX})

# What Rust's standard library needs, from `rustc --print native-static-libs`.
if(WIN32)
  set(FRAMEWRIGHT_SHARED_FILE framewright_c.dll)
  if(MSVC)
    set(FRAMEWRIGHT_IMPORT_FILE framewright_c.dll.lib)
  else()
    set(FRAMEWRIGHT_IMPORT_FILE libframewright_c.dll.a)
  endif()
  set(FRAMEWRIGHT_SYSTEM_LIBRARIES advapi32 bcrypt dbghelp ntdll userenv ws2_32)
else()
  set(FRAMEWRIGHT_SHARED_FILE libframewright_c${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(APPLE)
    set(FRAMEWRIGHT_SYSTEM_LIBRARIES iconv)
  elseif(ANDROID)
    set(FRAMEWRIGHT_SYSTEM_LIBRARIES dl log m unwind)
  else()
    set(FRAMEWRIGHT_SYSTEM_LIBRARIES dl m pthread rt util)
  endif()
endif()

# `dlls` is where the shared library lies on Windows.
function(framewright_add_targets headers libraries dlls)
  add_library(Framewright::static STATIC IMPORTED GLOBAL)
  add_library(Framewright::shared SHARED IMPORTED GLOBAL)
  # Vulkan's headers are the engine's to choose. Nothing here links the loader.
  set_target_properties(Framewright::static Framewright::shared PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${headers}"
    INTERFACE_LINK_LIBRARIES $<TARGET_NAME_IF_EXISTS:Vulkan::Headers>)
  set_property(TARGET Framewright::static APPEND PROPERTY
    INTERFACE_LINK_LIBRARIES ${FRAMEWRIGHT_SYSTEM_LIBRARIES})
  set_target_properties(Framewright::static PROPERTIES
    IMPORTED_LOCATION "${libraries}/${FRAMEWRIGHT_STATIC_FILE}")
  if(WIN32)
    set_target_properties(Framewright::shared PROPERTIES
      IMPORTED_LOCATION "${dlls}/${FRAMEWRIGHT_SHARED_FILE}"
      IMPORTED_IMPLIB "${libraries}/${FRAMEWRIGHT_IMPORT_FILE}")
  else()
    set_target_properties(Framewright::shared PROPERTIES
      IMPORTED_LOCATION "${libraries}/${FRAMEWRIGHT_SHARED_FILE}")
  endif()
endfunction()
