/*
 * The part of the PXE Base Code protocol that network boot programs use: GRUB reads the lease from
 * it, and shim fetches its next stage through it.
 */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/tftp.h>
#include <ipxe/trust.h>

#include "../../baremetal/cached_dhcp.h"
#include "../environment.h"
#include "beside.h"
#include "port.h"

#define DEFAULT_TTL 16
#define BOOTP_FILE_OFFSET 108
#define TFTP_ERROR_NOT_FOUND 1
#define TFTP_ERROR_ACCESS 2

struct efi_pxe_service {
	struct efi_pxe protocol;
	struct efi_pxe_mode mode;
	struct efi_port *port;
	const struct image *program;
};

static EFIAPI efi_status_t start(struct efi_pxe *pxe, efi_bool_t ipv6)
{
	if (pxe->mode->started)
		return EFI_ALREADY_STARTED;
	pxe->mode->started = !ipv6;
	return ipv6 ? EFI_UNSUPPORTED : EFI_SUCCESS;
}

static EFIAPI efi_status_t stop(struct efi_pxe *pxe)
{
	if (!pxe->mode->started)
		return EFI_NOT_STARTED;
	pxe->mode->started = false;
	return EFI_SUCCESS;
}

/* The port has its address, and we keep a lease renewed. */
static EFIAPI efi_status_t dhcp(struct efi_pxe *pxe, efi_bool_t sort_offers)
{
	return pxe->mode->started ? EFI_SUCCESS : EFI_NOT_STARTED;
}

/* Counts what does not fit, unless the server tells the size. */
static int read_by_tftp(const struct tftp_request *request, struct file_buffer *file)
{
	struct tftp *transfer;
	struct tftp_info info;
	struct span block;
	int rc = tftp_open(&transfer, request, &info);
	if (rc)
		return rc;

	if (info.size_known && info.size > file->room) {
		file->size = info.size;
	} else {
		file->size = 0;
		do {
			rc = tftp_read(transfer, &block);
			if (rc)
				break;
			if (file->bytes && block.len && file->size + block.len <= file->room)
				memcpy(file->bytes + file->size, block.data, block.len);
			file->size += block.len;
		} while (block.len == info.block_size);
	}
	tftp_close(transfer);
	return rc;
}

/* Beside the program, or else where it was asked for. If neither has it, the first says why. */
static int read_file(const struct efi_pxe_service *service, const struct tftp_request *request,
		     struct file_buffer *file)
{
	const char *boot_file = (const char *)service->mode.ack.bytes + BOOTP_FILE_OFFSET;
	char *url = efi_url_beside(service->program->url, boot_file, request->path);
	struct error failure;

	if (!url)
		return read_by_tftp(request, file);
	error_save(&failure, efi_fetch_into(url, file));
	mem_free(url);
	if (failure.rc && !read_by_tftp(request, file))
		return 0;
	return error_restore(&failure);
}

/* Our own stack hears nothing while a face is open. */
static int read_without_face(const struct efi_pxe_service *service,
			     const struct tftp_request *request, struct file_buffer *file)
{
	struct efi_port *port = service->port;
	bool had_face = port->face;

	efi_snp_close_face(port);
	int rc = read_file(service, request, file);
	if (had_face && port->device && ethface_open(port->device, &port->face))
		port->face = NULL;
	return rc;
}

static efi_status_t report_failure(struct efi_pxe_mode *mode, int rc)
{
	if (rc != -ENOENT && rc != -EACCES)
		return rc == -ETIMEDOUT ? EFI_TIMEOUT : EFI_DEVICE_ERROR;
	mode->has_tftp_error = true;
	mode->tftp_error = rc == -ENOENT ? TFTP_ERROR_NOT_FOUND : TFTP_ERROR_ACCESS;
	format(mode->tftp_error_text, sizeof(mode->tftp_error_text), "%s", error_text(rc));
	return EFI_TFTP_ERROR;
}

static EFIAPI efi_status_t tftp(struct efi_pxe *pxe, enum efi_tftp_operation operation,
				void *buffer, efi_bool_t overwrite, uint64_t *size,
				const size_t *block_size, const struct efi_ip *server,
				const char *path, const void *multicast, efi_bool_t discard)
{
	struct efi_pxe_service *service = container_of(pxe, struct efi_pxe_service, protocol);
	bool stores = operation == EFI_TFTP_READ && !discard;

	if (!pxe->mode->started)
		return EFI_NOT_STARTED;
	if (operation != EFI_TFTP_GET_SIZE && operation != EFI_TFTP_READ)
		return EFI_UNSUPPORTED;
	if (!size || !server || !path || (stores && !buffer && *size))
		return EFI_INVALID_PARAMETER;
	if (!service->port->device || !efi_may_serve())
		return EFI_DEVICE_ERROR;
	if (trust_is_required()) {
		console_printf("%s is not verified, so %s does not get it.\n", path,
			       service->program->name);
		return EFI_ACCESS_DENIED;
	}

	/* The caller never sees the blocks, so their size is ours to choose. */
	const struct tftp_request request = { .server = load_be32(server->bytes), .path = path };
	struct file_buffer file = { buffer, stores ? *size : 0, 0 };
	efi_tpl_t previous = efi_lock();
	int rc = read_without_face(service, &request, &file);
	efi_unlock(previous);

	pxe->mode->has_tftp_error = false;
	if (rc)
		return report_failure(pxe->mode, rc);
	*size = file.size;
	return stores && file.size > file.room ? EFI_BUFFER_TOO_SMALL : EFI_SUCCESS;
}

static void describe_lease(struct efi_pxe_mode *mode, const struct netdev *device)
{
	mode->started = mode->auto_arp = true;
	mode->ttl = DEFAULT_TTL;
	store_be32(mode->address.bytes, device->ipv4.address);
	store_be32(mode->netmask.bytes, device->ipv4.netmask);
	if (device->ipv4.gateway)
		store_be32(mode->routes[mode->route_count++].gateway.bytes, device->ipv4.gateway);
	mode->has_discover = mode->has_ack = true;
	cached_dhcp_discover(device, &mode->discover, sizeof(mode->discover));
	cached_dhcp_reply(device, &mode->ack, sizeof(mode->ack));
}

void efi_pxe_install(struct efi_port *port, const struct image *program)
{
	if (!port->device->ipv4.address)
		return;

	struct efi_pxe_service *service = mem_alloc(sizeof(*service));
	if (!service)
		return;
	service->port = port;
	service->program = program;
	service->protocol = (struct efi_pxe){
		.revision = EFI_NETWORK_REVISION,
		.start = start,
		.stop = stop,
		.dhcp = dhcp,
		.discover = efi_unsupported,
		.tftp = tftp,
		.udp_write = efi_unsupported,
		.udp_read = efi_unsupported,
		.set_ip_filter = efi_unsupported,
		.arp = efi_unsupported,
		.set_parameters = efi_unsupported,
		.set_station_ip = efi_unsupported,
		.set_packets = efi_unsupported,
		.mode = &service->mode,
	};
	describe_lease(&service->mode, port->device);
	if (efi_failed(efi.boot->install_protocols(&port->handle, &efi_pxe_guid, &service->protocol,
						   NULL)))
		mem_free(service);
	else
		port->pxe = service;
}

bool efi_pxe_uninstall(struct efi_port *port)
{
	if (port->pxe && efi_failed(efi.boot->uninstall_protocol(port->handle, &efi_pxe_guid,
								 &port->pxe->protocol)))
		return false;

	efi_tpl_t previous = efi_lock();
	mem_free(port->pxe);
	port->pxe = NULL;
	efi_unlock(previous);
	return true;
}
