/* Forms. They are asked a line at a time, which works on any serial line and in its log. */
#include "form.h"

struct answer {
	char *reference;
	char text[EDITOR_MAX_BYTES];
};

static int ask(const struct item *item, struct answer *answer)
{
	console_printf("%s: ", *item->text ? item->text : item->label);
	return item->is_secret ? input_read_secret(answer->text)
			       : input_read_line(NULL, answer->text, DEADLINE_NEVER);
}

/* Asks again for as long as the value is refused. */
static int store(const struct item *item, struct answer *answer)
{
	for (;;) {
		int rc = settings_set(answer->reference, answer->text);

		/* An empty value is refused only for the name, which the user cannot mend. */
		if (rc != -EINVAL || !*answer->text)
			return rc;
		console_printf("%s\n", item->is_secret ? "That value is refused." : error_text(rc));
		rc = ask(item, answer);
		if (rc)
			return rc;
	}
}

int form_present(const char *title, const struct item *items, int count)
{
	struct answer *answers = mem_alloc(count * sizeof(*answers));
	int rc = 0;

	if (!answers)
		return -ENOMEM;
	if (*title)
		console_printf("\n%s\n", title);
	for (int i = 0; i < count && !rc; i++) {
		if (items[i].label)
			rc = setting_load_for_editing(items[i].label, answers[i].text,
						      &answers[i].reference)
				     ?: ask(&items[i], &answers[i]);
		else
			console_printf("%s\n", items[i].text);
	}
	for (int i = 0; i < count; i++) {
		if (items[i].label && !rc)
			rc = store(&items[i], &answers[i]);
		mem_free(answers[i].reference);
	}
	mem_free(answers);
	return rc;
}

static int begin_form(const struct call *call)
{
	return menu_begin(call);
}
COMMAND(begin_form, "form", "name=FORM delete", "[TITLE...]", 0, ANY_NUMBER, "Begin a form.");

static int present(const struct call *call)
{
	struct menu *form = menu_find(call_option(call, 'f'));
	bool has_question = false;
	int rc;

	if (!form)
		return error_set(-ENOENT, "the command \"form\" must come first.");
	for (int i = 0; i < form->count; i++)
		has_question |= !!form->items[i].label;
	rc = has_question ? form_present(form->title, form->items, form->count)
			  : error_set(-ENOENT, "the form has no item to fill in.");
	if (!call_option(call, 'k'))
		menu_delete(form);
	return rc;
}
COMMAND(present, "present", "form=FORM keep", "", 0, 0, "Ask for the settings of a form.");

static int login(const struct call *call)
{
	static const struct item items[] = {
		{ .label = "username", .text = "Username" },
		{ .label = "password", .text = "Password", .is_secret = true },
	};

	(void)call;
	return form_present("", items, ARRAY_SIZE(items));
}
COMMAND(login, "login", "", "", 0, 0, "Ask for the settings username and password.");
