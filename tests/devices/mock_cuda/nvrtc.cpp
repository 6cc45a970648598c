// A stand-in for NVRTC 13.0. It compiles kernels for the host, after `device.h`. Both kinds of image are the path of
// the library that results.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "mock.h"

enum { INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

struct Program { std::string source, log, library; std::map<std::string, std::string> headers; };

API nvrtcVersion(int *major, int *minor) { return *major = 13, *minor = 0, SUCCESS; }
API nvrtcGetNumSupportedArchs(int *archs) { return *archs = 2, SUCCESS; }
API nvrtcGetSupportedArchs(int *archs) { return archs[0] = 75, archs[1] = 90, SUCCESS; }
API nvrtcCreateProgram(Program **program, const char *source, const char *, int count, char **texts, char **names) {
    *program = new Program{source};
    for (int header = 0; header < count; header++) (*program)->headers[names[header]] = texts[header];
    return SUCCESS;
}
API nvrtcDestroyProgram(Program **program) { return delete *program, SUCCESS; }

API nvrtcCompileProgram(Program *program, int count, const char **options) {
    static std::mutex compiling;
    std::lock_guard guard(compiling);
    REQUIRE(count >= 2 && !strcmp(options[1], "--device-as-default-execution-space"));
    REQUIRE(!strcmp(options[0], "--gpu-architecture=sm_90") || !strcmp(options[0], "--gpu-architecture=compute_90"));
    const std::string &source = program->source, marker = "GRANULE_KERNEL void ";
    std::string flags, everything = source;
    for (int option = 2; option < count; option++) {
        if (strncmp(options[option], "-D", 2)) return program->log = options[option], INVALID_OPTION;
        flags += std::string(" '") + options[option] + "'";
    }
    for (auto &[name, text] : program->headers) everything += name + text;
    std::string stem = FOLDER "/" + std::to_string(std::hash<std::string>()(everything + flags));
    program->library = stem + ".so";
    if (access(program->library.c_str(), R_OK) == 0) return SUCCESS;

    // Tests run in several processes, so each compiles in a folder of its own.
    std::string own = stem + "." + std::to_string(getpid());
    std::filesystem::create_directory(own);
    for (auto &[name, text] : program->headers) std::ofstream(own + "/" + name) << text;
    // The prelude names a barrier once.
    bool has_barrier = source.find("GRANULE_BARRIER") != source.rfind("GRANULE_BARRIER");
    std::ofstream file(own + "/kernel.cpp");
    file << source;
    for (size_t at = source.find(marker); at != source.npos; at = source.find(marker, at)) {
        at += marker.size();
        file << "EXPORT(" << source.substr(at, source.find('(', at) - at) << ", " << has_barrier << ")\n";
    }
    file.close();
    std::string command = "cd '" + own + "' && c++ -std=c++17 -shared -fPIC -nostdinc -I. -include ../device.h" + flags;
    if (system((command + " kernel.cpp -o kernel.so 2>log").c_str()) == 0)
        return std::filesystem::rename(own + "/kernel.so", program->library), SUCCESS;
    program->log = (std::ostringstream() << std::ifstream(own + "/log").rdbuf()).str();
    return COMPILATION_FAILED;
}

#define TEXT(name, field)                                                                                         \
    API nvrtcGet##name##Size(Program *program, size_t *len) { return *len = program->field.size() + 1, SUCCESS; } \
    API nvrtcGet##name(Program *program, char *text) { return strcpy(text, program->field.c_str()), SUCCESS; }
TEXT(ProgramLog, log)
TEXT(PTX, library)
TEXT(CUBIN, library)
