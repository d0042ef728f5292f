package bobbin.hadoop.launch;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FingerprintsTest {
  @TempDir
  private Path dir;

  private String ofZip(String name, long entryTime, int seed, boolean isArchive) throws IOException {
    byte[] content = new byte[1 << 20];
    new Random(seed).nextBytes(content);
    Path file = dir.resolve(name);
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (String entryName : List.of("a.jar", "b.jar")) {
        ZipEntry entry = new ZipEntry(entryName);
        entry.setTime(entryTime);
        zip.putNextEntry(entry);
        zip.write(content);
      }
    }
    Files.setLastModifiedTime(file, FileTime.fromMillis(0));
    FileSystem fs = FileSystem.getLocal(new Configuration());
    return Fingerprints.of(fs, fs.getFileStatus(new org.apache.hadoop.fs.Path(file.toUri())), isArchive);
  }

  @Test
  void anArchiveIsKnownByItsEntriesWheneverItWasPacked() throws IOException {
    String first = ofZip("first.zip", 1_700_000_000_000L, 1, true);
    assertEquals(first, ofZip("second.zip", 1_800_000_000_000L, 1, true));
    assertNotEquals(first, ofZip("first.zip", 1_700_000_000_000L, 2, true));
  }

  @Test
  void aFileThatIsRewrittenWithTheSameSizeAndTimeIsAnother() throws IOException {
    assertNotEquals(ofZip("app.jar", 1_700_000_000_000L, 1, false), ofZip("app.jar", 1_800_000_000_000L, 1, false));
  }
}
