/* Capture files that Wireshark decodes: pcap around ERF records, as ibdump writes. */
#ifndef LAB_FABRIC_PCAP_H
#define LAB_FABRIC_PCAP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* All return false if the write failed. */
bool lab_pcap_begin(FILE *file);
/* The time counts from 1970. */
bool lab_pcap_write(FILE *file, uint64_t time_ns, const uint8_t *bytes, size_t len);
bool lab_pcap_write_frame(FILE *file, uint64_t time_ns, const uint8_t *frame, size_t len);

#endif
