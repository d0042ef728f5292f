package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 32 << 10
	// linesPerMark trades the size of a LineIndex against the bytes read to find one line.
	linesPerMark = 128
)

// CleanLines copies the lines of a user's file that are not blank, each ended by a line feed,
// and returns their number. It stops at the first line that check refuses.
func CleanLines(to io.Writer, from io.Reader, check func(line string) error) (int, error) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes+len("\r\n"))
	lines.Split(splitLines)
	out := bufio.NewWriter(to)
	count, number := 0, 1
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return 0, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
		}
		if err := check(string(line)); err != nil {
			return 0, fmt.Errorf("line %d: %w", number, err)
		}
		if count++; count > MaxTasks {
			return 0, fmt.Errorf("it has more than %d lines, which is the limit for one job: split it", MaxTasks)
		}
		if _, err := fmt.Fprintf(out, "%s\n", line); err != nil {
			return 0, err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return 0, fmt.Errorf("line %d is longer than the limit of %d bytes: list the names of files, not their content", number, maxLineBytes)
	}
	return count, errors.Join(lines.Err(), out.Flush())
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0:
		return bufio.ScanLines(data, atEOF)
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	case data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	}
	return end + 1, data[:end], nil
}

// LineIndex finds lines by number in what CleanLines wrote, without holding them in memory.
type LineIndex struct {
	file   io.ReaderAt
	marks  []int64
	reader *bufio.Reader
	next   int // the line that reader is at
}

// IndexLines reads through file once.
func IndexLines(file io.ReaderAt) (*LineIndex, error) {
	x := &LineIndex{file: file, reader: bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), 2*maxLineBytes)}
	for offset := int64(0); ; x.next++ {
		line, err := x.reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return x, nil
		} else if err != nil {
			return nil, err
		}
		if x.next%linesPerMark == 0 {
			x.marks = append(x.marks, offset)
		}
		offset += int64(len(line))
	}
}

// Line returns a line, counted from 0.
func (x *LineIndex) Line(index int) (string, error) {
	mark := index / linesPerMark
	if mark >= len(x.marks) {
		return "", fmt.Errorf("there is no line for task %d", index)
	}
	if index < x.next || mark > x.next/linesPerMark {
		x.reader.Reset(io.NewSectionReader(x.file, x.marks[mark], math.MaxInt64-x.marks[mark]))
		x.next = mark * linesPerMark
	}
	for {
		line, err := x.reader.ReadSlice('\n')
		if err != nil {
			return "", fmt.Errorf("reading the line for task %d: %w", index, err)
		}
		if x.next++; x.next > index {
			return string(line[:len(line)-1]), nil
		}
	}
}
