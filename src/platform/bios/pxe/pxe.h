/* What the files of the PXE API share. */
#pragma once

#include <ipxe/netdev.h>
#include <ipxe/table.h>

#include "../bios.h"
#include "../pxe_spec.h"

/* `parameters` follows the status word of the caller's block, which the result goes to. */
struct pxe_call {
	enum pxe_opcode opcode;
	enum pxe_status (*serve)(void *parameters);
};

#define PXE_CALL(opcode, function)                                         \
	static const struct pxe_call call_##opcode = { opcode, function }; \
	TABLE_ENTRY(pxe_calls, call_##opcode)

/* A group of calls that keeps connections open between them. */
struct pxe_service {
	void (*close)(void);
};
TABLE_DECLARE(pxe_services, const struct pxe_service);

#define PXE_SERVICE(close)                                   \
	static const struct pxe_service service = { close }; \
	TABLE_ENTRY(pxe_services, service)

/* port.c: the port that the program was loaded through. Its netdev goes when the card stops. */
struct pxe_port {
	struct pci_device *pci;
	unsigned int number;
	uint8_t mac[6];
	struct ipv4_config ipv4;
	struct netdev *device;
	bool was_stopped; /* so any pointer to a netdev that our callers hold is stale */
};
extern struct pxe_port pxe_port;

int pxe_port_choose(void);
/* The program gets only a number, so this prints the reason for a failure. */
bool pxe_succeeded(int rc);
/* Each starts the card again if need be. Only one of the two can hear the network at a time. */
bool pxe_use_own_stack(void);
struct ethface *pxe_use_ethernet_face(void); /* NULL on failure */
void pxe_close_services(void);
void pxe_port_close(void); /* the face, and the services */
void pxe_port_stop(void);  /* every card */

/* packets.c */
void pxe_cache_packets(struct netdev *device);

/* tftp.c */
enum pxe_status pxe_status_of_download(int rc);
enum pxe_status pxe_tftp_read_file(void *parameters);
