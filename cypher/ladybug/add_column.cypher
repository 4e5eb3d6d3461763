ALTER TABLE `<TYPE>` ADD <column>
