# What `cmake --install` and `cpack` make: the components "program" and "library".

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tablecast)

function(tablecast_install_library target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${name} COMPONENT library
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} NAMESPACE tablecast:: FILE ${name}-targets.cmake
    DESTINATION ${package_dir} COMPONENT library)
  foreach(folder IN LISTS ARGN)
    install(DIRECTORY ../${folder}/include/ TYPE INCLUDE COMPONENT library)
  endforeach()
endfunction()

tablecast_install_library(tablecast tablecast messages config runtime api)
if(TARGET tablecast_caf)
  tablecast_install_library(tablecast_caf caf)
endif()
if(TARGET tablecast_gateway)
  tablecast_install_library(tablecast_gateway gateway gateway)
endif()
if(TARGET tablecast_cluster)
  tablecast_install_library(tablecast_cluster cluster cluster)
endif()

# A program that was written against one release builds with every later one.
write_basic_package_version_file(tablecast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES tablecast-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tablecast-config-version.cmake
              ../cmake/finding.cmake
  DESTINATION ${package_dir} COMPONENT library)

file(RELATIVE_PATH pkgconfig_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(tablecast.pc.in tablecast.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tablecast.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libtablecast-dev
  RENAME copyright COMPONENT library)

if(NOT TARGET tablecast_cli)
  return()
endif()

install(TARGETS tablecast_cli COMPONENT program)
install(FILES ../README.md ../LICENSE TYPE DOC COMPONENT program)
install(FILES ../LICENSE TYPE DOC RENAME copyright COMPONENT program)
install(DIRECTORY ../docs TYPE DOC COMPONENT program)
install(FILES ../config/tablecast.toml ../config/make-certificates.sh
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/config COMPONENT program)

# Only the Debian package has these, since they name its paths.
install(FILES ../config/tablecast.toml DESTINATION /etc/tablecast COMPONENT service EXCLUDE_FROM_ALL)
install(FILES tablecast.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tablecast project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program service library)
set(CPACK_COMPONENT_PROGRAM_GROUP server)
set(CPACK_COMPONENT_SERVICE_GROUP server)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME tablecast)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The command line and the server.")
set(CPACK_DEBIAN_SERVER_PACKAGE_SECTION database)
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS procps) # The unit reloads with its kill.
set(CPACK_DEBIAN_SERVER_PACKAGE_SUGGESTS etcd-server)
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/conffiles)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libtablecast-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ headers and static libraries.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
  libboost${boost}-dev libcaf-dev libfmt-dev librocksdb-dev libssl-dev libtomlplusplus-dev
  libutf8proc-dev libxxhash-dev)
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS
  libboost-url${boost}-dev libcurl4-openssl-dev libpugixml-dev libzstd-dev prometheus-cpp-dev)

include(CPack)
