/* The table of keywords. */
#include "policy/schema/check.h"

const Keyword KEYWORDS[] = {
    {"type", TAKES_TYPES, ABOUT_ANY, has_type},
    {"const", TAKES_ANYTHING, ABOUT_ANY, is_const},
    {"enum", TAKES_LIST, ABOUT_ANY, is_in_enum},

    {"minimum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"maximum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"exclusiveMinimum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"exclusiveMaximum", TAKES_NUMBER, ABOUT_NUMBER, is_within_bound},
    {"multipleOf", TAKES_DIVISOR, ABOUT_NUMBER, is_multiple},

    {"minLength", TAKES_COUNT, ABOUT_STRING, has_size},
    {"maxLength", TAKES_COUNT, ABOUT_STRING, has_size},
    {"format", TAKES_FORMAT, ABOUT_ANY, has_format},
    {"pattern", TAKES_PATTERN, ABOUT_STRING, has_pattern},

    {"minItems", TAKES_COUNT, ABOUT_ARRAY, has_size},
    {"maxItems", TAKES_COUNT, ABOUT_ARRAY, has_size},
    {"prefixItems", TAKES_SCHEMA_LIST, ABOUT_ARRAY, prefix_items_fit},
    {"items", TAKES_SCHEMA, ABOUT_ARRAY, items_fit},
    {"contains", TAKES_SCHEMA, ABOUT_ARRAY, has_contained},
    {"minContains", TAKES_COUNT},
    {"maxContains", TAKES_COUNT},
    {"uniqueItems", TAKES_FLAG, ABOUT_ARRAY, has_unique_items},

    {"minProperties", TAKES_COUNT, ABOUT_OBJECT, has_size},
    {"maxProperties", TAKES_COUNT, ABOUT_OBJECT, has_size},
    {"required", TAKES_NAMES, ABOUT_OBJECT, has_required},
    {"dependentRequired", TAKES_NAMED_NAMES, ABOUT_OBJECT, has_dependents},
    {"propertyNames", TAKES_SCHEMA, ABOUT_OBJECT, names_fit},
    {"properties", TAKES_NAMED_SCHEMAS, ABOUT_OBJECT, members_fit},
    {"patternProperties", TAKES_PATTERNED_SCHEMAS, ABOUT_OBJECT, members_fit},
    {"additionalProperties", TAKES_SCHEMA, ABOUT_OBJECT, members_fit},

    {"$ref", TAKES_REFERENCE, ABOUT_SAME, fits_all},
    {"allOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_all},
    {"anyOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_any},
    {"oneOf", TAKES_SCHEMA_LIST, ABOUT_SAME, fits_one},
    {"not", TAKES_SCHEMA, ABOUT_SAME, fits_not},
    {"if", TAKES_SCHEMA, ABOUT_SAME, fits_condition},
    {"then", TAKES_SCHEMA, ABOUT_SAME},
    {"else", TAKES_SCHEMA, ABOUT_SAME},
    {"dependentSchemas", TAKES_NAMED_SCHEMAS, ABOUT_SAME, fits_dependent_schemas},

    /* After all that can evaluate a member. */
    {"unevaluatedItems", TAKES_SCHEMA, ABOUT_ARRAY, rest_fits},
    {"unevaluatedProperties", TAKES_SCHEMA, ABOUT_OBJECT, rest_fits},

    {"$schema", TAKES_TEXT},
    {"$id", TAKES_TEXT},
    {"$anchor", TAKES_ANCHOR},
    {"$defs", TAKES_NAMED_SCHEMAS},
    {"definitions", TAKES_NAMED_SCHEMAS},
    {"$comment"},
    {"title"},
    {"description"},
    {"default"},
    {"examples"},
    {"deprecated"},
    {"readOnly"},
    {"writeOnly"},
    {"contentEncoding"},
    {"contentMediaType"},
    {"contentSchema"},

    /* The notes of OpenAPI, of generators and of editors. */
    {"id", TAKES_TEXT},
    {"example"},
    {"discriminator"},
    {"externalDocs"},
    {"xml"},
    {"propertyOrdering"},
    {"enumNames"},
    {"enumDescriptions"},
    {"markdownDescription"},
    {"markdownEnumDescriptions"},
    {"deprecationMessage"},
    {"errorMessage"},
    {0},
};

const Keyword *keyword_named(const char *name)
{
    for (const Keyword *keyword = KEYWORDS; keyword->name; keyword++)
        if (strcasecmp(keyword->name, name) == 0)
            return keyword;
    return NULL;
}
