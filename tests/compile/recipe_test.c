// From a description to a recipe and its key.
#include "compile/compiled.h"

#include "image/sections.h"

#include <unistd.h>

static struct digest key_of(const kjit_module_desc *desc) {
    struct digest key;
    OK(kjit_recipe_key(test_request(desc).recipe, &key));
    return key;
}

TEST(a_string_and_a_file_of_the_same_text_are_one_recipe) {
    test_write("some where/scale.cu", "\xEF\xBB\xBF// text\r\n");
    ck_assert(kjit_digest_equal(
        key_of(DESC(.path = "some where/scale.cu", .options = STRINGS("-Ia", "-D", "X=1"))),
        key_of(DESC(.name = "scale", .code = "// text\n", .options = STRINGS("-DX=1", "-I/b")))));
}

TEST(roots_are_absolute_and_in_order) {
    char here[4096];
    ck_assert_ptr_nonnull(getcwd(here, sizeof here));
    test_write("src/m.cu", "");
    test_write("pre/p.h", "");
    test_write("lib/part.cu", "");
    const kjit_link_input link[] = {{.path = "lib/part.cu"}, {"text.cu", "", 0, NULL}, {0}};
    const struct recipe *recipe =
        test_request(DESC(.path = "./src//m.cu", .options = STRINGS("-I/x/", "-include", "pre/p.h", "-I."),
                          .link = link))
            .recipe;
    const char *expected[] = {test_format("%s/src", here), "/x", here, test_format("%s/pre", here),
                              test_format("%s/lib", here), ""};
    ck_assert_uint_eq(recipe->roots.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) ck_assert_str_eq(recipe->roots.items[i], expected[i]);
}

TEST(instantiations_are_spaced_sorted_and_single) {
    struct recipe recipe = *test_request(DESC(.code = "",
                                              .instantiate = STRINGS("b< unsigned  int,4 >", "&a<x<int> >",
                                                                     "b<unsigned int, 4>", "c<' ', - -1>")))
                                .recipe,
                  copy = recipe;
    struct arena arena = {0};
    OK(kjit_recipe_instantiate(&arena, &copy, "aa<1>"));
    ck_assert_str_eq(copy.instantiate.items[1], "aa<1>");
    ck_assert_uint_eq(recipe.instantiate.count, 3);
    ck_assert_str_eq(recipe.instantiate.items[0], "a<x<int>>");
    ck_assert_str_eq(recipe.instantiate.items[1], "b<unsigned int, 4>");
    ck_assert_str_eq(recipe.instantiate.items[2], "c<' ', - -1>");
    kjit_arena_free(&arena);
}

TEST(rereading_takes_up_edits_to_the_source_and_the_parts) {
    test_write("m.cu", "old");
    test_write("p.ptx", "old");
    const kjit_link_input link[] = {{"d.cu", "data", 0, NULL}, {.path = "p.ptx"}, {0}};
    const struct recipe *old = test_request(DESC(.path = "m.cu", .link = link)).recipe;
    test_write("m.cu", "new source");
    test_write("p.ptx", "new part");
    ck_assert_int_eq(chdir("/"), 0);
    struct arena arena = {0};
    struct recipe fresh;
    OK(kjit_recipe_reread(&arena, old, &fresh));
    ck_assert_str_eq(fresh.source.data, "new source");
    ck_assert_str_eq(fresh.link.items[0].contents.data, "data");
    ck_assert_str_eq(fresh.link.items[1].contents.data, "new part");
    ck_assert_uint_eq(fresh.files.count, 2);
    kjit_arena_free(&arena);
}

static const struct {
    kjit_module_desc desc;
    kjit_status status;
    const char *message;
} REFUSED[] = {
    {{0}, KJIT_ERROR_ARGUMENT, "but has neither"},
    {{.code = "", .path = "m.cu"}, KJIT_ERROR_ARGUMENT, "but has both"},
    {{.path = "gone.cu"}, KJIT_ERROR_NOT_FOUND, "gone.cu"},
    {{.path = "."}, KJIT_ERROR_FILE, "it is a folder"},
    {{.code = "", .arch = "90"}, KJIT_ERROR_ARGUMENT, "not an architecture"},
    {{.code = "", .instantiate = STRINGS(" ")}, KJIT_ERROR_ARGUMENT, "an instantiation is empty"},
    {{.code = "", .headers = (const kjit_header[]){{"a.h", NULL}, {0}}}, KJIT_ERROR_ARGUMENT, "has no .code"},
    {{.code = "", .headers = (const kjit_header[]){{"a.h", ""}, {"a.h", ""}, {0}}},
     KJIT_ERROR_ARGUMENT,
     "two headers named a.h"},
    {{.code = "", .link = (const kjit_link_input[]){{.path = "a.c"}, {0}}},
     KJIT_ERROR_ARGUMENT,
     "must end in .cu"},
    {{.code = "", .link = (const kjit_link_input[]){{.name = "a.cubin", .data = ""}, {0}}},
     KJIT_ERROR_ARGUMENT,
     "needs a .size"},
    {{.code = "", .link = (const kjit_link_input[]){{.name = "a.cu"}, {0}}},
     KJIT_ERROR_ARGUMENT,
     "needs either .path"},
};

TEST_EACH(a_bad_description_is_refused, REFUSED) {
    struct arena arena = {0};
    struct recipe recipe;
    struct arch arch;
    FAILS(kjit_recipe_make(&arena, &REFUSED[_i].desc, &recipe, &arch), REFUSED[_i].status,
          REFUSED[_i].message);
    kjit_arena_free(&arena);
}
