#include "server/single_page.h"

#include "server/assets.h"
#include "server/secret.h"

/* In index.html, what stands between these two loads the other files. */
#define LINKS_BEGIN "<!-- links -->"
#define LINKS_END "<!-- /links -->"

/* A module at a data: URL has no folder to be relative to, so its imports go through the import map. */
#define RELATIVE_IMPORT "from \"./"
#define MAPPED_IMPORT "from%20%22assay/"

static void put_data_url(text *out, const asset *file) {
    text_format(out, "\"data:%s,", asset_media_type(file));
    for (const char *c = file->text; *c != '\0'; c++) {
        if (strncmp(c, RELATIVE_IMPORT, strlen(RELATIVE_IMPORT)) == 0) {
            text_put(out, MAPPED_IMPORT);
            c += strlen(RELATIVE_IMPORT) - 1;
        } else if (*c < ' ' || *c > '~' || strchr("\"#%&<?\\", *c)) {
            text_format(out, "%%%02X", (unsigned char)*c);
        } else {
            text_add(out, c, 1);
        }
    }
    text_put(out, "\"");
}

static void put_links(text *out, const char *nonce) {
    text_format(out,
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "script-src 'nonce-%s' data:; style-src data:; img-src data:; base-uri 'none'; "
                "form-action 'none'; require-trusted-types-for 'script'\">\n",
                nonce);
    text_put(out, "<link rel=\"icon\" href=");
    put_data_url(out, asset_named("icon.svg"));
    text_put(out, ">\n");
    for (const asset *file = assets; file->name; file++) {
        if (strstr(file->name, ".css")) {
            text_put(out, "<link rel=\"stylesheet\" href=");
            put_data_url(out, file);
            text_put(out, ">\n");
        }
    }
    text_format(out, "<script type=\"importmap\" nonce=\"%s\">{\"imports\":{", nonce);
    const char *separator = "\n";
    for (const asset *file = assets; file->name; file++) {
        if (strstr(file->name, ".js")) {
            text_format(out, "%s\"assay/%s\":", separator, file->name);
            put_data_url(out, file);
            separator = ",\n";
        }
    }
    text_format(out, "}}</script>\n<script type=\"module\" nonce=\"%s\">import \"assay/main.js\";</script>\n",
                nonce);
}

assay_status put_single_page(text *out, const text *answers, assay_error *err) {
    secret nonce;
    TRY(secret_make(&nonce, err));
    TRY(text_check(answers, err));
    const char *page = strstr(asset_named("index.html")->text, "<html");
    text_put(out, SINGLE_PAGE_START);
    text_add(out, page, (size_t)(strstr(page, LINKS_BEGIN) - page));
    put_links(out, nonce.digits);
    text_add(out, answers->data, answers->size);
    text_put(out, strstr(page, LINKS_END) + strlen(LINKS_END));
    return text_check(out, err);
}
