// A digest of each kernel's machine code, which shows whether the two sides run the same.
#include "inject.h"

int64_t digest(const void* bytes, size_t size) {
  uint64_t state = size, word;
  for (size_t place = 0; place < size; place += sizeof word) {
    word = 0;
    if (size - place >= sizeof word) memcpy(&word, (const char*)bytes + place, sizeof word);
    else memcpy(&word, (const char*)bytes + place, size - place);
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    state ^= state >> 32;
  }
  return state;
}

static int is_inside(uint64_t offset, uint64_t length, size_t size) { return offset <= size && length <= size - offset; }

// With -rdc, a function that is not inlined has a section of its own. `calls` has lists of pairs of symbols' numbers,
// each under a pair that starts with zero.
static void record_callees(const char* cubin, const Elf64_Shdr* calls, const Elf64_Shdr* symbols, const Elf64_Shdr* names) {
  enum { CALLS = -1, TAKES_ADDRESS = -4 };
  const Elf64_Sym* table = (const void*)(cubin + symbols->sh_offset);
  const uint32_t(*pairs)[2] = (const void*)(cubin + calls->sh_offset), count = symbols->sh_size / sizeof *table;
  int32_t heading = CALLS;
  for (size_t place = 0; place < calls->sh_size / sizeof *pairs; ++place) {
    uint32_t from = pairs[place][0], to = pairs[place][1];
    if (!from) heading = to;
    else if ((heading == CALLS || heading == TAKES_ADDRESS) && from < count && to < count) {
      const char *caller = cubin + names->sh_offset + table[from].st_name;
      const char *callee = cubin + names->sh_offset + table[to].st_name;
      keep_event(0, EVENT_CALLEE, digest(caller, strlen(caller)), digest(callee, strlen(callee)));
    }
  }
}

void record_code(const char* cubin, size_t size) {
  static const char PREFIX[] = ".text.";
  const Elf64_Ehdr* header = (const void*)cubin;
  if (!cubin || size < sizeof *header || memcmp(cubin, ELFMAG, SELFMAG) || header->e_shstrndx >= header->e_shnum ||
      !is_inside(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
    return;
  if (asv_cuda_on_module) asv_cuda_on_module(cubin, size);
  const Elf64_Shdr *sections = (const void*)(cubin + header->e_shoff), *names = sections + header->e_shstrndx;
  if (!is_inside(names->sh_offset, names->sh_size, size)) return;
  for (const Elf64_Shdr* section = sections; section < sections + header->e_shnum; ++section) {
    if (section->sh_name >= names->sh_size || !is_inside(section->sh_offset, section->sh_size, size)) continue;
    const char* name = cubin + names->sh_offset + section->sh_name;
    size_t length = strnlen(name, names->sh_size - section->sh_name), skipped = strlen(PREFIX);
    if (!strncmp(name, ".nv.callgraph", length + 1) && section->sh_link < header->e_shnum) {
      const Elf64_Shdr* symbols = sections + section->sh_link;
      const Elf64_Shdr* texts = sections + symbols->sh_link % header->e_shnum;
      if (is_inside(symbols->sh_offset, symbols->sh_size, size) && is_inside(texts->sh_offset, texts->sh_size, size)) {
        find_parents(cubin, section, symbols, texts);
        record_callees(cubin, section, symbols, texts);
      }
    }
    if (length > skipped && !memcmp(name, PREFIX, skipped))
      keep_event(0, EVENT_CODE, digest(name + skipped, length - skipped),
                 digest(cubin + section->sh_offset, section->sh_size));
  }
}
