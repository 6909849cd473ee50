/* The DHCP client as a UEFI HTTP boot client. */
#include "dhcp_test.h"

#define URL "https://192.0.2.9/boot.img"

static struct dhcp_answer offer_without_address;

static void offer_a_file(struct fake_net *on, const struct dhcp_heard *heard)
{
	if (heard->type == WIRE_DISCOVER)
		dhcp_peer_answer(on, heard, &offer_without_address);
}

static void ask_with_http_boot(enum platform_kind kind)
{
	host_pose_as(kind);
	assert_ok(settings_set("http-boot", "1"));
	assert_ok(run_dhcp(5000));
	assert_ok(settings_set("http-boot", ""));
}

NET_TEST(it_names_itself_so_under_uefi)
{
	ask_with_http_boot(PLATFORM_EFI);
	assert_option(last_heard(), 60, "HTTPClient:Arch:00016:UNDI:003010");
	assert_option(last_heard(), 93, "\0\x10");
}

NET_TEST(under_a_bios_it_stays_a_pxe_client)
{
	ask_with_http_boot(PLATFORM_BIOS);
	assert_option(last_heard(), 60, "PXEClient:Arch:00000:UNDI:002001");
	assert_option(last_heard(), 93, "\0\0");
}

NET_TEST(the_file_may_come_from_a_server_that_gives_no_address)
{
	offer_without_address = (struct dhcp_answer){
		WIRE_OFFER, PROXY_IP, 0, PROXY_IP, URL, BYTES("\x3c\x0aHTTPClient"),
	};
	dhcp_peer.file = NULL;
	dhcp_peer.also = offer_a_file;
	ask_with_http_boot(PLATFORM_EFI);
	assert_boots(PROXY_IP, URL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(it_names_itself_so_under_uefi),
		CASE(under_a_bios_it_stays_a_pxe_client),
		CASE(the_file_may_come_from_a_server_that_gives_no_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
