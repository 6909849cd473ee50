# Only an image that holds the feature takes anything from its library.
CORE_LIBS += -l:libzstd.a -l:liblzma.a
