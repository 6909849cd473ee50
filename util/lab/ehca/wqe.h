/* The layout of a work queue entry. */
#ifndef LAB_EHCA_WQE_H
#define LAB_EHCA_WQE_H

enum {
	WQE_OPERATION = 0x08,
	WQE_FLAGS = 0x09,
	WQE_PKEY_INDEX = 0x0a,
	WQE_PURGE = 0x0c,
	WQE_SEGMENT_COUNT = 0x0d,
	WQE_REMOTE_QPN = 0x10,
	WQE_QKEY = 0x18,
	WQE_IMMEDIATE = 0x1c,

	/* On a connection. */
	WQE_REMOTE_ADDRESS = 0x20,
	WQE_REMOTE_KEY = 0x28,
	WQE_TOTAL_LENGTH = 0x30,

	/* In a datagram. */
	WQE_SL = 0x20,
	WQE_HAS_GRH = 0x21,
	WQE_DLID = 0x22,
	WQE_PATH_BITS = 0x27,
	WQE_DELAY = 0x29,
	WQE_MTU = 0x2b,
	WQE_GRH = 0x38,
	WQE_SGID = 0x40,
	WQE_DGID = 0x50,
	WQE_DATAGRAM_SEGMENTS = 0x60,
};

#endif
