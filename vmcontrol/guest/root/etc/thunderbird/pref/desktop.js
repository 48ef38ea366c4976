// No first-run pages, questions or notices.
pref("datareporting.policy.dataSubmissionEnabled", false);
pref("mail.inappnotifications.enabled", false);
pref("mail.provider.suppress_dialog_on_startup", true);
pref("mail.rights.override", true);
pref("mail.shell.checkDefaultClient", false);
pref("mail.spotlight.firstRunDone", true);
pref("mail.tabs.drawInTitlebar", false);
pref("mailnews.start_page.enabled", false);
pref("mailnews.start_page_override.mstone", "ignore");
pref("ui.caretBlinkTime", 0);
pref("ui.prefersReducedMotion", 1);
