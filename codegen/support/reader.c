/* ---- Reading values, each as text or binary ---- */

#define RT_WORD_BYTES 1024

struct rt_reader {
  struct futhark_context *ctx;
  FILE *file;
  int64_t line;
  /* Whether a minus sign was taken from the file, but is still to be read. */
  bool minus;
  /* The current token, empty at the end of the file, and whether it is to be read again. */
  char word[RT_WORD_BYTES];
  bool held;
  /* The elements of the array so far. */
  struct rt_mem elements;
  int64_t bytes, room;
};

static struct rt_reader rt_open_reader(struct futhark_context *ctx, FILE *file) {
  return (struct rt_reader){.ctx = ctx, .file = file, .line = 1};
}

static int rt_peek_file(struct rt_reader *in) { return ungetc(rt_getc(in->file), in->file); }

/* Skips blanks, comments and a byte order mark, and returns what comes next without taking it. */
static int rt_skip_blanks(struct rt_reader *in) {
  for (;;) {
    int next = in->minus ? '-' : rt_getc(in->file);
    in->minus = false;
    if (next == '-') {
      if (rt_peek_file(in) != '-') {
        in->minus = true;
        return '-';
      }
      while (next != '\n' && next != EOF) next = rt_getc(in->file);
    } else if (next == 0xef && in->line == 1 && rt_peek_file(in) == 0xbb) {
      rt_getc(in->file);
      if (rt_peek_file(in) == 0xbf) rt_getc(in->file);
      continue;
    }
    if (next == '\n') in->line++;
    else if (next != ' ' && (next < '\t' || next > '\r')) return ungetc(next, in->file);
  }
}

static bool rt_is_digit(int letter) { return letter >= '0' && letter <= '9'; }

static bool rt_is_in_word(int letter) {
  bool alphabetic = (letter | 32) >= 'a' && (letter | 32) <= 'z';
  return alphabetic || rt_is_digit(letter) || letter == '_' || letter == '.' || letter == '-' || letter == '+';
}

static const char *rt_next_word(struct rt_reader *in) {
  if (in->held) {
    in->held = false;
    return in->word;
  }
  size_t length = 0;
  int next = rt_skip_blanks(in);
  if (!in->minus) rt_getc(in->file);
  in->minus = false;
  if (rt_is_in_word(next)) {
    for (; rt_is_in_word(next); next = rt_getc(in->file)) {
      if (next == '-' && length > 0 && (in->minus = rt_peek_file(in) == '-')) break;
      /* The mark makes a word that is too long an error. */
      if (length == RT_WORD_BYTES - 1) in->word[length - 1] = '?';
      else in->word[length++] = (char)next;
    }
    if (!in->minus) ungetc(next, in->file);
  } else if (next != EOF) {
    in->word[length++] = next > ' ' && next <= '~' ? (char)next : '?';
  }
  in->word[length] = '\0';
  return in->word;
}

static bool rt_take_word(struct rt_reader *in, const char *word) {
  in->held = strcmp(rt_next_word(in), word) != 0;
  return !in->held;
}

static int rt_unexpected(struct rt_reader *in, const char *expected, const char *type) {
  const char *found = *in->word ? in->word : "the end of the input";
  return RT_FAIL(in->ctx, RT_PROGRAM_ERROR, "line %d: expected %s%s, but found %s\n", in->line, expected, type,
                 found);
}

static int rt_expect_word(struct rt_reader *in, const char *word) {
  return rt_take_word(in, word) ? RT_OK : rt_unexpected(in, word, "");
}

static bool rt_parse_integer(const char *digits, bool negative, enum rt_element element, union rt_slot *out) {
  int base = digits[0] != '0' ? 10 : (digits[1] | 32) == 'x' ? 16 : (digits[1] | 32) == 'b' ? 2 : 10;
  if (base != 10) digits += 2;
  char *end;
  errno = 0;
  uint64_t size = strtoull(digits, &end, base);
  if (end == digits || *end || errno || *digits == '-' || *digits == '+') return false;
  /* Hexadecimal and binary may spell any pattern of bits. */
  uint64_t most = UINT64_MAX >> (64 - 8 * rt_elements[element].bytes);
  if (negative) most = element >= RT_U8 ? 0 : most / 2 + 1;
  else if (element < RT_U8 && base == 10) most /= 2;
  out->i64 = (int64_t)(negative ? 0 - size : size);
  return size <= most;
}

static bool rt_parse_scalar(const char *word, enum rt_element element, union rt_slot *out) {
  if (element >= RT_BOOL) {
    out->i8 = strcmp(word, "true") == 0;
    return out->i8 || strcmp(word, "false") == 0;
  }
  bool negative = *word == '-';
  char digits[RT_WORD_BYTES], *end;
  size_t length = 0;
  for (word += negative || *word == '+'; *word; word++) {
    if (*word != '_') digits[length++] = *word;
  }
  digits[length] = '\0';
  const char *type = rt_elements[element].name;
  size_t suffix = strlen(type);
  if (length > suffix && strcmp(digits + length - suffix, type) == 0) digits[length - suffix] = '\0';
  if (element < RT_F16) return rt_is_digit(*digits) && rt_parse_integer(digits, negative, element, out);

  const char *number = digits;
  if (strncmp(digits, type, suffix) == 0 && digits[suffix] == '.') {
    number += suffix + 1;
    if (strcmp(number, "nan") != 0 && strcmp(number, "inf") != 0) return false;
  } else if (!rt_is_digit(*digits) && *digits != '.') {
    return false;
  }
  if (element == RT_F64) {
    out->f64 = strtod(number, &end);
    if (negative) out->f64 = -out->f64;
  } else {
    out->f32 = strtof(number, &end);
    if (negative) out->f32 = -out->f32;
    if (element == RT_F16) out->i16 = to_bits_f16(out->f32);
  }
  return end != number && !*end;
}

static int rt_read_scalar(struct rt_reader *in, enum rt_element element, union rt_slot *out) {
  if (rt_parse_scalar(rt_next_word(in), element, out)) return RT_OK;
  return rt_unexpected(in, "a value of type ", rt_elements[element].name);
}

static int rt_append_element(struct rt_reader *in, enum rt_element element) {
  union rt_slot scalar;
  int status = rt_read_scalar(in, element, &scalar);
  if (status != RT_OK) return status;
  if (in->bytes == in->room) {
    struct rt_mem larger = rt_new_block(in->ctx, in->room = smax64(2 * in->room, 64));
    if (!larger.data) return RT_OUT_OF_MEMORY;
    rt_copy_bytes(larger.data, in->elements.data, in->bytes);
    rt_release(in->ctx, in->elements);
    in->elements = larger;
  }
  rt_copy_bytes((char *)in->elements.data + in->bytes, &scalar, rt_elements[element].bytes);
  in->bytes += rt_elements[element].bytes;
  return RT_OK;
}

/* A dimension in `shape` is 0 until its first row has been read. */
static int rt_read_rows(struct rt_reader *in, enum rt_element element, int rank, int64_t *shape) {
  if (rank == 0) return rt_append_element(in, element);
  int status = rt_expect_word(in, "[");
  int64_t length = 0;
  while (status == RT_OK && !rt_take_word(in, "]")) {
    status = rt_read_rows(in, element, rank - 1, shape + 1);
    length++;
    if (status != RT_OK || rt_take_word(in, "]")) break;
    if (!rt_take_word(in, ",")) status = rt_unexpected(in, ", or ]", "");
  }
  if (status != RT_OK) return status;
  if (*shape != 0 && *shape != length) {
    return RT_FAIL(in->ctx, RT_PROGRAM_ERROR, "line %d: a row has %d elements, but those before it have %d\n",
                   in->line, length, *shape);
  }
  *shape = length;
  return RT_OK;
}

static int rt_read_empty(struct rt_reader *in, struct rt_leaf_type type, int64_t *shape) {
  int status = rt_expect_word(in, "(");
  for (int axis = 0; axis < type.rank && status == RT_OK; axis++) {
    union rt_slot size = {.i64 = 0};
    status = rt_expect_word(in, "[");
    if (status == RT_OK) status = rt_read_scalar(in, RT_I64, &size);
    if (status == RT_OK) status = rt_expect_word(in, "]");
    shape[axis] = size.i64;
  }
  if (status == RT_OK) status = rt_expect_word(in, rt_elements[type.element].name);
  return status == RT_OK ? rt_expect_word(in, ")") : status;
}

static int rt_read_text(struct rt_reader *in, struct rt_leaf_type type, struct rt_leaf *leaf) {
  if (type.rank == 0) return rt_read_scalar(in, type.element, &leaf->held);
  in->elements = RT_NO_MEM;
  in->bytes = in->room = 0;
  bool empty = rt_take_word(in, "empty");
  int status = empty ? rt_read_empty(in, type, leaf->shape) : rt_read_rows(in, type.element, type.rank, leaf->shape);
  leaf->held.mem = in->elements;
  if (status != RT_OK) return status;
  /* Rows written as [] leave the sizes inside them open. */
  bool open = !empty && type.rank > 1 && leaf->shape[type.rank - 2] == 0;
  if (open || rt_size_product(rt_count(leaf->shape, type.rank), rt_elements[type.element].bytes) != in->bytes) {
    return RT_FAIL(in->ctx, RT_PROGRAM_ERROR,
                   "line %d: the sizes do not fit the elements; an empty array is written as empty([0][3]%s)\n",
                   in->line, rt_elements[type.element].name);
  }
  return in->elements.data ? RT_OK : rt_fill_leaf(in->ctx, type, leaf, NULL);
}

static bool rt_read_from_file(void *file, void *bytes, size_t count) {
  return fread(bytes, 1, count, file) == count;
}

/* Null, with an error in the context, if what comes next is no value of the type. */
static struct rt_leaf *rt_read_value(struct rt_reader *in, const struct rt_type *type) {
  struct rt_leaf *value = rt_new_value(in->ctx, type);
  int status = value ? RT_OK : RT_OUT_OF_MEMORY;
  for (int index = 0; index < type->leaf_count && status == RT_OK; index++) {
    struct rt_stream file = {rt_read_from_file, in->file};
    status = rt_skip_blanks(in) == 'b' ? rt_read_binary(in->ctx, file, type, value, index)
                                       : rt_read_text(in, type->leaves[index], &value[index]);
  }
  return rt_finish_value(in->ctx, type, value, status);
}
