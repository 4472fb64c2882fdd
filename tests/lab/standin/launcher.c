/* Runs the Python code that is appended to this program as a zip archive.
 * It makes the stand-in an ELF file that is its own process, as the real rke2 is. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv) {
    char *arguments[256] = {"/usr/bin/python3", "-IBu", "/proc/self/exe"};
    int count = 3;
    for (int i = 0; i < argc && count < 255; i++)
        arguments[count++] = argv[i];
    return Py_BytesMain(count, arguments);
}
