/* sql FILE: runs the SQL on standard input, so that tests can make and spoil campaign files. */
#include <sqlite3.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    if (argc != 2 || fread(text, 1, sizeof text, stdin) == sizeof text) return 2;
    sqlite3 *db;
    int code = sqlite3_open(argv[1], &db);
    if (code == SQLITE_OK) code = sqlite3_exec(db, text, NULL, NULL, NULL);
    if (code != SQLITE_OK) (void)fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    sqlite3_close(db);
    return code != SQLITE_OK;
}
