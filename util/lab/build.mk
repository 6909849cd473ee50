# The software fabric. Unit tests link the library; util/iblab runs the program.

LAB_LIB_SRCS := $(filter-out util/lab/daemon/%,$(call sources,util/lab,*.c))
