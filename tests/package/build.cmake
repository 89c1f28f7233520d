# These install kjit. A sanitized library is not what gets installed, and no ordinary program can link it.
if(KJIT_SANITIZE OR NOT KJIT_INSTALL)
    list(FILTER suites EXCLUDE REGEX "/tests/(package|docs)/")
endif()
