/* A PCI function in another process, reached as QEMU's x-pci-proxy-dev reaches it; or an eHCA. */
#pragma once

#include "../host.h"

/* Shares the RAM with the process at the other end of `socket`, and plugs its device in. */
void proxy_plug(int socket, int ram_fd, size_t ram_bytes);
